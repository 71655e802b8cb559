FROM python:3.12-slim AS build
WORKDIR /source
RUN python -m venv /opt/dateloom
# The libraries first, so that a change to the code reuses their layer.
COPY requirements.txt .
RUN /opt/dateloom/bin/pip install --no-cache-dir -r requirements.txt
COPY . .
RUN /opt/dateloom/bin/pip install --no-cache-dir --no-deps .

FROM python:3.12-slim
RUN useradd --create-home --uid 1000 dateloom \
    && install -d -o dateloom -g dateloom -m 700 /var/lib/dateloom
COPY --from=build /opt/dateloom /opt/dateloom
ENV PATH=/opt/dateloom/bin:$PATH DATELOOM_HOME=/var/lib/dateloom
USER dateloom
WORKDIR /home/dateloom
EXPOSE 8765
ENTRYPOINT ["dateloom"]
CMD ["start", "--host", "0.0.0.0"]
