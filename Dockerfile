FROM python:3.11-slim

# libgomp is for llama.cpp and FAISS; the font is for charts.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 fonts-noto-cjk \
    && rm -rf /var/lib/apt/lists/*

COPY . /src
RUN pip install --no-cache-dir -c /src/constraints.txt '/src[cluster,ddgs,pandas]' && rm -rf /src

RUN useradd --create-home --uid 1000 storedesk \
    && install -d -m 700 -o storedesk /state /shared
USER storedesk
WORKDIR /home/storedesk
# Mount a named volume at /state: it keeps the threads, and the models once downloaded and converted.
ENV STOREDESK_HOME=/state HF_HOME=/state/hub STOREDESK_WEIGHTS=/state/weights PYTHONUNBUFFERED=1

EXPOSE 8000
ENTRYPOINT ["storedesk"]
CMD ["serve", "--host", "0.0.0.0", "--shop", "/shop"]
