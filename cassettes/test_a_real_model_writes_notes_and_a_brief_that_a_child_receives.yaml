interactions:
- request:
    body: '{"model":"smollm2-1.7b-instruct","messages":[{"role":"system","content":"You
      write short, objective summaries."},{"role":"user","content":"<transcript>\n[2026-03-02]
      Monday\n[m1] user: Customers of our bike rental app are getting two reminder
      emails for the same booking. The support ticket is SUP-4172, and booking BK-90315
      is one example. Can you find out why? Never touch the billing tables, because
      finance is auditing them this quarter.\n[m2] assistant: I''ll start with the
      job that sends the reminders and with its log.\nTool call (ok): read_file rentals/reminders.py\nTool
      call (ok): bash grep BK-90315 logs/worker.log\n| 08:00:01 worker-a sent reminder
      for BK-90315\n| 08:00:02 worker-b sent reminder for BK-90315\n[m3] assistant:
      The cause is a race. Two workers, worker-a and worker-b, both start the reminder
      job at 08:00. Each reads the booking before the other has saved the reminded
      flag, so each sends an email. The duplicates began when the second worker was
      added in February.\n[m4] user: Makes sense. How many people did it hit? And
      could we just switch the second worker off?\n[m5] assistant: I''ll count the
      bookings that appear twice in the log.\nTool call (ok): bash python scripts/count_duplicates.py
      logs/worker.log\n| 212 bookings were reminded twice, out of 1840\n[m6] assistant:
      212 of 1840 bookings were reminded twice. Switching worker-b off would hide
      the bug, but it also resizes the bike photos, and one worker could not keep
      up with those at weekends. I recommend keeping both workers and making the job
      safe to run twice.\n</transcript>\n\nSummarize this in three sentences."}],"temperature":0,"max_tokens":560}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:8089/v1/chat/completions
  response:
    body:
      string: '{"id": "chatcmpl-1", "object": "chat.completion", "model": "smollm2-1.7b-instruct",
        "choices": [{"index": 0, "message": {"role": "assistant", "content": "A customer
        support ticket (SUP-4172) was opened regarding duplicate reminder emails for
        the same booking (BK-90315) in the bike rental app. The issue was traced to
        a race condition between two workers, worker-a and worker-b, which sent reminders
        for the same booking at the same time. The solution involved switching off
        worker-b to avoid the bug, but it also led to resizing bike photos and could
        not be run during weekends. The recommended solution was to keep both workers
        and make the job safe to run twice."}, "finish_reason": "stop"}], "usage":
        {"prompt_tokens": 456, "completion_tokens": 119, "total_tokens": 575}}'
    headers:
      Content-Type:
      - application/json
    status:
      code: 200
      message: OK
- request:
    body: '{"model":"smollm2-1.7b-instruct","messages":[{"role":"system","content":"You
      write short, objective summaries."},{"role":"user","content":"<transcript>\n[2026-03-02]
      Monday\nuser: Customers of our bike rental app are getting two reminder emails
      for the same booking. The support ticket is SUP-4172, and booking BK-90315 is
      one example. Can you find out why? Never touch the billing tables, because finance
      is auditing them this quarter.\nassistant: I''ll start with the job that sends
      the reminders and with its log.\nTool call (ok): read_file rentals/reminders.py\nTool
      call (ok): bash grep BK-90315 logs/worker.log\n| 08:00:01 worker-a sent reminder
      for BK-90315\n| 08:00:02 worker-b sent reminder for BK-90315\nassistant: The
      cause is a race. Two workers, worker-a and worker-b, both start the reminder
      job at 08:00. Each reads the booking before the other has saved the reminded
      flag, so each sends an email. The duplicates began when the second worker was
      added in February.\nuser: Makes sense. How many people did it hit? And could
      we just switch the second worker off?\nassistant: I''ll count the bookings that
      appear twice in the log.\nTool call (ok): bash python scripts/count_duplicates.py
      logs/worker.log\n| 212 bookings were reminded twice, out of 1840\nassistant:
      212 of 1840 bookings were reminded twice. Switching worker-b off would hide
      the bug, but it also resizes the bike photos, and one worker could not keep
      up with those at weekends. I recommend keeping both workers and making the job
      safe to run twice.\n</transcript>\n\nSummarize this in two sentences."}],"temperature":0,"max_tokens":660}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:8089/v1/chat/completions
  response:
    body:
      string: '{"id": "chatcmpl-1", "object": "chat.completion", "model": "smollm2-1.7b-instruct",
        "choices": [{"index": 0, "message": {"role": "assistant", "content": "Customers
        of the bike rental app are receiving duplicate reminder emails for the same
        booking, and the issue is caused by a race condition in the reminder job.
        The second worker is adding to the problem by sending reminders, and switching
        it off would hide the bug but also cause issues with bike photos."}, "finish_reason":
        "stop"}], "usage": {"prompt_tokens": 436, "completion_tokens": 60, "total_tokens":
        496}}'
    headers:
      Content-Type:
      - application/json
    status:
      code: 200
      message: OK
version: 1
