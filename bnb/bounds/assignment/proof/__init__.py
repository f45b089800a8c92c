"""All that the assignment bound rests on: given any prices, it proves what they are worth."""
