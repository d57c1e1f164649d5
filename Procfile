frontend: unfurld frontend
worker: unfurld worker
scheduler: unfurld scheduler
