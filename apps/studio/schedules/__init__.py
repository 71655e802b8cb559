"""Calendar logic: when a schedule fires and which slots wait for which. No models, no clock."""
