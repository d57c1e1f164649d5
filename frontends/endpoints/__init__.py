"""The request handlers of the API. `frontends/routes.py` maps each path to one of them."""
