"""A loop with no framework: it starts from a seed, digs below it with tools, and stays within a budget."""

from openai import OpenAI

from handoff import compact, export, inject

client = OpenAI()
doc = export(
    [
        {"role": "user", "content": "Our staging host is birch-07. Remember that."},
        {"role": "assistant", "content": "I will."},
    ]
)
tools = doc.tools()
messages = inject(doc, into=[{"role": "system", "content": "You run the deployments."}], budget=1000)
messages.append({"role": "user", "content": "Which host is staging?"})

while True:
    messages = compact(messages, 20_000)
    response = client.chat.completions.create(model="gpt-4o-mini", messages=messages, tools=tools.schemas())
    reply = response.choices[0].message
    messages.append(reply)
    if not reply.tool_calls:
        break
    for call in reply.tool_calls:
        found = tools.call(call.function.name, call.function.arguments)
        messages.append({"role": "tool", "tool_call_id": call.id, "content": found})

print(reply.content)
