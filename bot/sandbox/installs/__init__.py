"""Installing dependencies in the sandbox, through a gateway to the operator's registries."""
