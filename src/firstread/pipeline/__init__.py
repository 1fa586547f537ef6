"""From states and questions to results. Start at `predictor.Predictor.predict_batch`."""
