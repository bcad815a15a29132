"""Amazon Bedrock, Google Vertex AI and Azure: where their models are, and how to sign in."""
