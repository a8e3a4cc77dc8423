"""The inner loops of prediction. No row's result depends on the other rows of its batch."""
