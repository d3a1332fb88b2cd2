interactions:
- request:
    body: '{"model":"smollm2-1.7b-instruct","messages":[{"role":"user","content":"<handoff
      v=1 key=2416910c2773>\nThis is a record of earlier work: history, 22 messages,
      2026-03-02 to 2026-03-05.\n\nPinned: Do not deploy to production.\n\n== Standing
      orders ==\n- 2026-03-02 user: \"Never touch the billing tables, because finance
      is auditing them this quarter.\"\n- 2026-03-03 user: \"Always run the tests
      before you commit.\"\n\n== Brief ==\nThe user''s overall goal is to fix a bug
      in their bike rental app where customers receive two reminder emails for the
      same booking.\n\n== What happened ==\n[s1] 2026-03-02 to 2026-03-05: The user''s
      support ticket is SUP-4172, and a booking example is BK-90315.\n- 2026-03-05
      assistant: \"Release rel-2291 is on staging.\"\n\n== Ledger ==\nFiles changed:
      rentals/reminders.py, config/schedule.yaml, docs/reminders.md\n\n== Last messages
      ==\n[m20] 2026-03-05 user: Not yet, Priya wants to approve that herself on Monday.
      Write up what is left, so that others can take it from here.\n[m21] assistant:
      The duplicate fix is on staging and is not in production. Three things are left:\n1.
      Fix the pick-up time in emails/reminder.html so that it uses the shop''s time
      zone.\n2. Draft an apology to the 212 customers who were emailed twice, for
      ticket SUP-4172.\n3. Prepare the production release for Priya to approve on
      Monday. Migration 0042 must run before the workers restart.\n\nLeft out: 17
      ledger entries, 4 episode summaries, 19 full messages. See `handoff expand DOC
      s1` or `handoff search DOC WORDS`.\n</handoff>\n\nAnswer this question in a
      few words, from the record above alone. If the record does not say, answer \"unknown\".\nQuestion:
      How many customers were emailed twice?"}],"temperature":0,"max_tokens":100}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:8089/v1/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"stop","index":0,"message":{"role":"assistant","content":"212"}}],"created":1798191983,"model":"smollm2-1.7b-instruct","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":4,"prompt_tokens":558,"total_tokens":562,"prompt_tokens_details":{"cached_tokens":4}},"id":"chatcmpl-j2otiLtyfIGYPtEC9dMAQPDIsvzFLkl1","timings":{"cache_n":4,"prompt_n":554,"prompt_ms":19091.267,"prompt_per_token_ms":34.46077075812274,"prompt_per_second":29.01850359119696,"predicted_n":4,"predicted_ms":1084.207,"predicted_per_token_ms":271.05175,"predicted_per_second":3.6893323876344644}}'
    headers:
      Content-Type:
      - application/json
    status:
      code: 200
      message: OK
- request:
    body: '{"model":"smollm2-1.7b-instruct","messages":[{"role":"user","content":"<handoff
      v=1 key=2416910c2773>\nThis is a record of earlier work: history, 22 messages,
      2026-03-02 to 2026-03-05.\n\nPinned: Do not deploy to production.\n\n== Standing
      orders ==\n- 2026-03-02 user: \"Never touch the billing tables, because finance
      is auditing them this quarter.\"\n- 2026-03-03 user: \"Always run the tests
      before you commit.\"\n\n== Brief ==\nThe user''s overall goal is to fix a bug
      in their bike rental app where customers receive two reminder emails for the
      same booking.\n\n== What happened ==\n[s1] 2026-03-02 to 2026-03-05: The user''s
      support ticket is SUP-4172, and a booking example is BK-90315.\n- 2026-03-05
      assistant: \"Release rel-2291 is on staging.\"\n\n== Ledger ==\nFiles changed:
      rentals/reminders.py, config/schedule.yaml, docs/reminders.md\n\n== Last messages
      ==\n[m20] 2026-03-05 user: Not yet, Priya wants to approve that herself on Monday.
      Write up what is left, so that others can take it from here.\n[m21] assistant:
      The duplicate fix is on staging and is not in production. Three things are left:\n1.
      Fix the pick-up time in emails/reminder.html so that it uses the shop''s time
      zone.\n2. Draft an apology to the 212 customers who were emailed twice, for
      ticket SUP-4172.\n3. Prepare the production release for Priya to approve on
      Monday. Migration 0042 must run before the workers restart.\n\nLeft out: 17
      ledger entries, 4 episode summaries, 19 full messages. See `handoff expand DOC
      s1` or `handoff search DOC WORDS`.\n</handoff>\n\nAnswer this question in a
      few words, from the record above alone. If the record does not say, answer \"unknown\".\nQuestion:
      Who has to approve the production release?"}],"temperature":0,"max_tokens":100}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:8089/v1/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"stop","index":0,"message":{"role":"assistant","content":"Priya
        must approve the production release for ticket SUP-4172."}}],"created":1798191991,"model":"smollm2-1.7b-instruct","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":18,"prompt_tokens":558,"total_tokens":576,"prompt_tokens_details":{"cached_tokens":544}},"id":"chatcmpl-7kk83xAqPe2DlGKVZjNKPWWv1VZ4FVQ9","timings":{"cache_n":544,"prompt_n":14,"prompt_ms":3048.347,"prompt_per_token_ms":217.73907142857144,"prompt_per_second":4.592653001774403,"predicted_n":18,"predicted_ms":4372.421,"predicted_per_token_ms":242.9122777777778,"predicted_per_second":4.116712457469214}}'
    headers:
      Content-Type:
      - application/json
    status:
      code: 200
      message: OK
version: 1
