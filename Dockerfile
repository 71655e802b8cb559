FROM python:3.12-slim
WORKDIR /opt/dateloom
COPY requirements.txt .
RUN pip install --no-cache-dir -r requirements.txt \
    && useradd --create-home dateloom \
    && install -d -o dateloom -m 700 /var/lib/dateloom
COPY manage.py .
COPY config config
COPY apps apps
COPY templates templates
COPY static static
USER dateloom
ENV DATELOOM_HOME=/var/lib/dateloom
ENTRYPOINT ["python", "manage.py"]
