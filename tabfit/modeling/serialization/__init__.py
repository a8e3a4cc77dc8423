"""The model file: its codec, its card, its trust rule and its migrations."""
