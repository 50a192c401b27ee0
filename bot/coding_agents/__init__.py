"""The front end that delivers decisions to coding agents: through hooks, and through rule files."""
