"""The trial of episodes: does a second task on a repository reach a passing test sooner with them?"""
