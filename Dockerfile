FROM python:3.14-slim-bookworm AS build
RUN apt-get update \
 && apt-get install -y --no-install-recommends g++ libpcl-dev
COPY . /source
RUN python3 -m venv /opt/pcl_ga \
 && /opt/pcl_ga/bin/pip install --no-cache-dir "/source[bags,cluster]"

FROM python:3.14-slim-bookworm
RUN apt-get update \
 && apt-get install -y --no-install-recommends \
        libpcl-features1.13 libpcl-segmentation1.13 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --create-home --uid 1000 pcl \
 # Open to all, so that the image also runs under `--user "$(id -u)"`.
 && install -d -m 1777 /cache /data
COPY --from=build /opt/pcl_ga /opt/pcl_ga
COPY examples /examples
ENV PATH=/opt/pcl_ga/bin:$PATH PCL_GA_CACHE=/cache MPLCONFIGDIR=/tmp/matplotlib
USER pcl
VOLUME /cache
WORKDIR /data
ENTRYPOINT ["pcl-ga"]
CMD ["--help"]
