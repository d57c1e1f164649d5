# A hosting platform runs `web`, which is a whole farm. A process manager runs the other roles.
web: unfurld serve --host "${UNFURLD_HOST:-0.0.0.0}"
frontend: unfurld frontend
worker: unfurld worker
scheduler: unfurld scheduler
