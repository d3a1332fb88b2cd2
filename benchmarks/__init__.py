"""handoff's benchmarks. See README.md in this folder."""

import os

# Otherwise the hub client reports usage, and litellm fetches a price table.
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", LITELLM_LOCAL_MODEL_COST_MAP="True")
