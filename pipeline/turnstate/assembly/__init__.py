"""From plugins and a recipe to a model, and from a model to disk and back."""
