"""GLM's own earlier turns, kept so that it gets them back as it wrote them."""
