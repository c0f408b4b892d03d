# For this checkout, or for a bundle of your own app: see docs/deploying.md.
FROM python:3.12-slim
ENV PYTHONUNBUFFERED=1 PYTHONMALLOC=malloc
WORKDIR /app
COPY requirements.txt .
RUN pip install --no-cache-dir -r requirements.txt && useradd --create-home app
COPY . .
USER app
EXPOSE 8000
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
CMD ["python", "-m", "subagents", "run", "--app", "app.py", "--host", "0.0.0.0"]
