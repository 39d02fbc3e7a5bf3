"""From a model's probabilities to the replies that are shown."""
