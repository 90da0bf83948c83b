FROM python:3.11-slim

ENV PYTHONUNBUFFERED=1 BLINDBENCH_HOME=/data
WORKDIR /source
COPY requirements.txt .
RUN pip install --no-cache-dir -r requirements.txt
COPY . .
RUN pip install --no-cache-dir --no-deps . \
    && useradd --uid 1000 --create-home blindbench \
    && install -d -o blindbench -m 700 /data

USER 1000
WORKDIR /data
VOLUME /data
EXPOSE 8000
CMD ["blindbench", "serve", "--host", "0.0.0.0"]
