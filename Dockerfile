FROM debian:bookworm-slim AS build
RUN apt-get update \
 && apt-get install -y --no-install-recommends g++ libpcl-dev python3-dev python3-venv
COPY . /source
RUN python3 -m venv /opt/pcl_ga \
 && /opt/pcl_ga/bin/pip install --no-cache-dir "/source[bags,cluster]"

FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends \
        ca-certificates libpcl-features1.13 libpcl-segmentation1.13 python3 \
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
