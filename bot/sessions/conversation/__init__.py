"""What people say in a session: messages, attachments, answers and votes."""
