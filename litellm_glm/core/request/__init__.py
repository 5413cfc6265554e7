"""An OpenAI request, lowered to the body that a GLM host takes."""
