"""The front end that holds a session in a terminal."""
