# From the top of the checkout: docker build -f ops/deploy/Dockerfile -t unfurld .
FROM python:3.14-slim-bookworm AS build
RUN apt-get update && apt-get install -y --no-install-recommends g++
COPY . /source
RUN python -m venv /opt/unfurld \
    && /opt/unfurld/bin/pip install --no-cache-dir -c /source/constraints.txt "/source[heic,memcached,mongodb]"

FROM python:3.14-slim-bookworm
RUN useradd --system unfurld && install -d -m 0700 -o unfurld /var/lib/unfurld
COPY --from=build /opt/unfurld /opt/unfurld
# On this address it starts only with UNFURLD_API_KEYS, or with UNFURLD_API_OPEN_TO_ALL=true.
ENV PATH=/opt/unfurld/bin:$PATH UNFURLD_HOST=0.0.0.0 UNFURLD_STATE_DIR=/var/lib/unfurld
USER unfurld
VOLUME /var/lib/unfurld
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/health')"]
ENTRYPOINT ["unfurld"]
CMD ["serve"]
