# A hosting platform runs `web`, which is a whole farm. A process manager runs the other roles.
web: exec unfurld serve --host "${UNFURLD_HOST:-0.0.0.0}"
frontend: unfurld frontend
worker: unfurld worker
scheduler: unfurld scheduler
# A browser worker runs only if UNFURLD_BROWSERS is set, since it runs the scripts of pages.
browser: if [ "${UNFURLD_BROWSERS:-0}" -gt 0 ]; then exec unfurld browser; else exec sleep infinity; fi
