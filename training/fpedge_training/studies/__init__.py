"""Four papers, repeated with the one training pipeline and the one evaluator."""
