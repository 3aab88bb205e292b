#!/usr/bin/env bats
# nginx under wrk, on loopback. Only the server is recorded.
load helper

# serve DIRECTIVES
serve() {
    PATH+=:/usr/sbin need nginx-light nginx
    need wrk wrk
    unprivileged
    PORT=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
    write_text page.html 60000
    cat >nginx.conf <<X
daemon off; pid nginx.pid; worker_processes 1;
events {}
http {
    access_log off; sendfile on; keepalive_requests 1000000;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server { listen 127.0.0.1:$PORT; root .; default_type text/html; $1 }
}
X
    PATH+=:/usr/sbin start nginx -e stderr -p "$SCRATCH" -c nginx.conf
    await test -s nginx.pid
}

clients() {
    start wrk --threads 1 --connections 8 --duration 60 --header 'Accept-Encoding: gzip' "http://127.0.0.1:$PORT/page.html"
    sleep 0.3
    watch_server
}

@test "nginx compresses one page again and again" {
    need_two_cpus
    serve 'gzip on; gzip_comp_level 9;'
    clients
    blames own-code deflate
}

@test "nginx is healthy" {
    need_two_cpus
    serve ''
    clients
    is_healthy
}

@test "nginx is idle" {
    serve ''
    watch_server
    is_idle
}
