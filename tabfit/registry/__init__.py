"""Versions, promotion, rollback, publishing and retraining."""
