frontend: unfurld frontend
worker: unfurld worker
