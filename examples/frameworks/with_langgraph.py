"""One LangGraph thread seeds another, whose own old messages will become a seed in their turn."""

from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from handoff import export, inject
from handoff.integrations.langchain import summarizer

model = ChatOpenAI(model="gpt-4o-mini")
summaries = SummarizationMiddleware(
    model, trigger=("tokens", 20_000), summarizer=summarizer(budget=2000), trim_tokens_to_summarize=None
)
graph = create_agent(model, middleware=[summaries], checkpointer=InMemorySaver())
parent, child = ({"configurable": {"thread_id": name}} for name in ("parent", "child"))

graph.invoke({"messages": [("user", "Our staging host is birch-07. Remember that.")]}, parent)
inject(export((graph, parent)), into=(graph, child), budget=1000)
print(graph.invoke({"messages": [("user", "Which host is staging?")]}, child)["messages"][-1].text)
