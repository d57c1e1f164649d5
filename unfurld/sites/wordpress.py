"""WordPress's hosted oEmbed endpoint. It gives only a framed excerpt, so it is not asked."""

HOSTED_ENDPOINT = "https://public-api.wordpress.com/oembed"
