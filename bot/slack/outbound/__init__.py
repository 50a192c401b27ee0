"""What goes to Slack: each session's thread is kept in step with its log.

`thread.py` reads the log into the items that a thread should show, and `views/` renders each item.
`thread_updater.py` is told that a log has grown, and decides when each thread is updated.
`thread_update.py` compares the items with what was posted, and `posting.py` posts or edits each message once.
"""
