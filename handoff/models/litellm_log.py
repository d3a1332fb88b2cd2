"""A log for litellm that records nothing.

Its own prices each call several times and queues it for callbacks, which is about a quarter of a
call's CPU time. We count cost ourselves, and a host program's callbacks should not get transcripts.
"""

import uuid
from datetime import datetime
from functools import cache
from typing import Any

from handoff.models.base import Prompt


def silent_log(model: str, messages: Prompt) -> Any:
    """The ``litellm_logging_obj`` for one call. litellm must be imported already."""
    return _silent_class()(
        model=model,
        messages=messages,
        stream=False,
        call_type="acompletion",
        start_time=datetime.now(),
        litellm_call_id=str(uuid.uuid4()),
        function_id="",
    )


@cache
def _silent_class() -> type:
    from litellm.litellm_core_utils.litellm_logging import Logging

    class Silent(Logging):
        def _skip(self, *_: Any, **__: Any) -> None:
            return

        async def _askip(self, *_: Any, **__: Any) -> None:
            return

        pre_call = post_call = success_handler = failure_handler = response_cost_calculator = _skip
        async_success_handler = async_failure_handler = _askip

    return Silent
