"""Inference on a chain of tags, which the CRF, the HMMs and the structured learners share."""
