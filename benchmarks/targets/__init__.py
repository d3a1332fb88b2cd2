"""The targets that need no real model. Each module yields figures, with whether they meet their target."""
