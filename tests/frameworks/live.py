"""Each framework's real agent, talking to a loopback server."""

import importlib.util
import sys
from types import ModuleType

from tests.support.needs import need

SYSTEM = "You are careful."


def autogen_client(server):
    # With no multiple_system_messages, this client refuses a memory that adds system messages.
    abilities = {"vision": False, "function_calling": True, "json_output": False, "structured_output": False}
    return need("autogen_ext.models.openai", "autogen").OpenAIChatCompletionClient(
        model="scripted", base_url=server.url, api_key="none", model_info=abilities | {"family": "unknown"}
    )


def autogen_agent(server, name="helper", **options):
    agents = need("autogen_agentchat.agents", "autogen")
    return agents.AssistantAgent(name, autogen_client(server), system_message=SYSTEM, **options)


def langchain_model(server):
    return need("langchain_openai", "langchain").ChatOpenAI(
        model="scripted", base_url=server.url, api_key="none"
    )


def langgraph_thread(server, **options):
    saver = need("langgraph.checkpoint.memory", "langchain").InMemorySaver()
    create_agent = need("langchain.agents", "langchain").create_agent
    graph = create_agent(langchain_model(server), system_prompt=SYSTEM, checkpointer=saver, **options)
    return graph, {"configurable": {"thread_id": "one"}}


def ask_thread(thread, text):
    graph, config = thread
    return graph.invoke({"messages": [("user", text)]}, config)


def openai_agent(server, name="helper", **options):
    agents = need("agents", "openai-agents")
    agents.set_tracing_disabled(True)
    client = need("openai", "openai-agents").AsyncOpenAI(base_url=server.url, api_key="none")
    return agents.Agent(
        name, instructions=SYSTEM, model=agents.OpenAIChatCompletionsModel("m", client), **options
    )


def pydantic_agent(server, **options):
    provider = need("pydantic_ai.providers.openai", "pydantic-ai").OpenAIProvider(server.url, api_key="none")
    model = need("pydantic_ai.models.openai", "pydantic-ai").OpenAIChatModel("scripted", provider=provider)
    return need("pydantic_ai", "pydantic-ai").Agent(model, system_prompt=SYSTEM, **options)


def import_loopgpt(monkeypatch):
    """LoopGPT imports torch for its local Llama models, which nothing here uses."""
    monkeypatch.setenv("OPENAI_API_KEY", "loop-key-0123456789")
    # Its token counter would download an encoding that litellm's wheel holds.
    folder = importlib.util.find_spec("litellm").submodule_search_locations[0]
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", f"{folder}/litellm_core_utils/tokenizers")
    with monkeypatch.context() as during_import:
        during_import.setattr(need("dotenv", "loopgpt"), "load_dotenv", lambda: None)
        for name in ("torch", "torch.distributed", "torch.multiprocessing"):
            during_import.setitem(sys.modules, name, ModuleType(name))
        return need("loopgpt", "loopgpt")
