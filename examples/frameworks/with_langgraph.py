"""One LangGraph thread seeds another. Each stays within 20,000 tokens."""

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from handoff import export, inject
from handoff.integrations.langchain import HandoffMiddleware

model = ChatOpenAI(model="gpt-4o-mini")
graph = create_agent(model, middleware=[HandoffMiddleware(20_000)], checkpointer=InMemorySaver())
parent, child = ({"configurable": {"thread_id": name}} for name in ("parent", "child"))

graph.invoke({"messages": [("user", "Our staging host is birch-07. Remember that.")]}, parent)
inject(export((graph, parent)), into=(graph, child), budget=1000)
print(graph.invoke({"messages": [("user", "Which host is staging?")]}, child)["messages"][-1].text)
