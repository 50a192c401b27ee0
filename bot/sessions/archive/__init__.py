"""Looking back at sessions, from any front end: queries, transcripts, exports and statistics."""
