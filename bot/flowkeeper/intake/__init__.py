"""From a webhook delivery to something the service can act on."""
