"""`words.zip`: the generated words on which the demo and the tutorial train."""
