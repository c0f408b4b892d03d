"""Stand-ins for Posit Connect: the API that rsconnect uploads to, and nginx for its proxy."""

import io
import json
import shutil
import subprocess
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl

from .apps import free_port
from .programs import program
from .waiting import until

GUID = "00000000-0000-4000-8000-000000000001"
PREFIX = f"/content/{GUID}/"


class Uploads(HTTPServer):
    """Answers what `rsconnect deploy` asks, and keeps the bundles."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Api)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.bundles = []
        self.contents_made = 0
        self.variables = {}
        self.exchanges = []  # of a viewer's session token for their credentials

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def unpack(self, folder):
        """The last bundle, in place of what is there."""
        shutil.rmtree(folder, ignore_errors=True)
        with tarfile.open(fileobj=io.BytesIO(self.bundles[-1])) as bundle:
            bundle.extraction_filter = getattr(tarfile, "data_filter", None)  # since 3.11.4
            bundle.extractall(folder)
        return folder

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Api(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while "Transfer-Encoding" in self.headers:
            size = int(self.rfile.readline(), 16)
            body += self.rfile.read(size + 2)[:-2]
            if not size:
                break
        path, url = self.path.partition("?")[0].removeprefix("/__api__/"), self.server.url + PREFIX
        content = {
            "id": "1",
            "guid": GUID,
            "name": "app",
            "title": "app",
            "app_mode": "python-shiny",
        }
        found = content | {"content_url": url, "dashboard_url": url}
        status = 200
        if path == "v1/oauth/integrations/credentials":
            status, found = self.exchange(dict(parse_qsl(body.decode())))
        elif path.endswith("/environment"):
            self.server.variables |= {each["name"]: each["value"] for each in json.loads(body)}
        elif path.endswith("/bundles"):
            self.server.bundles.append(body)
        elif path.endswith("/deploy"):
            found = {"task_id": "1"}
        elif path.startswith("v1/tasks"):
            found = {"id": "1", "finished": True, "code": 0, "output": [], "last": 0, "error": ""}
        elif path == "v1/content" and self.command == "GET":
            found = []
        elif path == "v1/content":
            self.server.contents_made += 1
        elif path == "server_settings":
            found = {"version": "2025.01.0"}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(found).encode())

    def exchange(self, form):
        """The fields are those that posit-sdk sends and reads."""
        self.server.exchanges.append(form)
        kind, _, user = form["subject_token"].partition("-of-")
        if kind != "session-token":
            return 400, {"code": 212, "error": f"Invalid token {form['subject_token']}."}
        return 200, {"access_token": f"plain words for {user}", "token_type": "Bearer"}

    do_GET = do_POST = do_PATCH = answer

    def log_message(self, *_):
        pass


_NGINX = """\
daemon off;
master_process off;
pid nginx.pid;
error_log stderr notice;
events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    # Cookies stand in for signing in, and for the choice of a process.
    map $cookie_user $credentials { "" ""; default '{"user": "$cookie_user", "groups": []}'; }
    map $cookie_process $process_port { default FIRST; 1 SECOND; }
    server {
        listen 127.0.0.1:PORT;
        LOCATION
        location / { return 404; }
    }
}
"""

_SIGNING_IN = """
        location PREFIX {
            rewrite ^PREFIX(.*)$ /$1 break;
            proxy_pass http://127.0.0.1:$process_port;
            proxy_http_version 1.1;
            proxy_buffering off;
            proxy_set_header Upgrade $http_upgrade;
            proxy_set_header Connection upgrade;
            proxy_set_header X-Forwarded-Host $http_host;
            proxy_set_header RStudio-Connect-Credentials $credentials;
            proxy_set_header Shiny-Server-Credentials "";
        }
"""

# Before Shiny Server, this adds what Connect adds to a page: a base address and a script that
# name the worker. All but the page itself must then be asked for under that address.
NAMING_A_WORKER = """
        proxy_http_version 1.1;
        proxy_buffering off;
        proxy_set_header Upgrade $http_upgrade;
        proxy_set_header Connection upgrade;
        proxy_set_header Host $http_host;
        proxy_set_header Accept-Encoding "";
        location = PREFIX {
            proxy_pass http://127.0.0.1:FIRST/chat/;
            sub_filter <head> '<head><base href="_w_1a2b/"><script>worker = "1a2b"</script>';
        }
        location PREFIX_w_1a2b/ { proxy_pass http://127.0.0.1:FIRST/chat/; }
        location PREFIX__sockjs__/ { proxy_pass http://127.0.0.1:FIRST/chat/__sockjs__/; }
"""

# Before two Shiny Servers that stand in for Connect's processes.
OVER_SOCKJS = """
        location PREFIX {
            rewrite ^PREFIX(.*)$ /chat/$1 break;
            proxy_pass http://127.0.0.1:$process_port;
            proxy_http_version 1.1;
            proxy_buffering off;
            proxy_set_header Upgrade $http_upgrade;
            proxy_set_header Connection upgrade;
            proxy_set_header Host $http_host;
            proxy_set_header Via $credentials;
        }
"""


class Proxy:
    def __init__(self, folder, first_port, second_port=0, *, location=_SIGNING_IN):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}{PREFIX}"
        self._folder = folder
        config = _NGINX.replace("LOCATION", location)
        values = {"PORT": port, "PREFIX": PREFIX, "FIRST": first_port, "SECOND": second_port}
        for name, value in values.items():
            config = config.replace(name, str(value))
        folder.mkdir()
        (folder / "nginx.conf").write_text(config)

    def __enter__(self):
        command = [program("nginx"), "-p", self._folder, "-c", "nginx.conf", "-e", "stderr"]
        with (self._folder / "log").open("w") as log:
            self._process = subprocess.Popen(command, stderr=log)
        until(self._listening, "nginx to start")
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait(20)

    def _listening(self):
        assert self._process.poll() is None, (self._folder / "log").read_text()
        return (self._folder / "nginx.pid").exists()
