"""handoff beside its peers. See README.md in this folder."""

import os

# Set before any peer is imported. LangSmith would upload every prompt if the user's shell asked it to,
# the hub client reports usage, and litellm fetches a price table.
os.environ.update(
    LANGSMITH_TRACING_V2="false",
    LANGSMITH_TRACING="false",
    LANGCHAIN_TRACING_V2="false",
    HF_HUB_DISABLE_TELEMETRY="1",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
)
