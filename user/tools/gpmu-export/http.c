// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include <microhttpd.h>

#include "http.h"
#include "message.h"
#include "number.h"

enum {
	/* One more displaces the client that has gone longest without a request. */
	MAX_CLIENTS = 64,
	IDLE_SECONDS = 120,
};

struct client {
	TAILQ_ENTRY(client) link;
	int socket; /* -1 once it is displaced, and off the list */
};

TAILQ_HEAD(clients, client);

struct http {
	struct MHD_Daemon *daemon;
	char *url;
	char *(*page)(void *data, size_t *size);
	void *data;
	struct clients clients; /* the next to be displaced comes first */
	size_t nr_clients;
};

static void unlist(struct http *http, struct client *client)
{
	TAILQ_REMOVE(&http->clients, client, link);
	http->nr_clients--;
	client->socket = -1;
}

static void on_connection(void *data, struct MHD_Connection *connection, void **context,
			  enum MHD_ConnectionNotificationCode code)
{
	struct client *client = *context;
	struct http *http = data;

	if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
		if (client->socket >= 0)
			unlist(http, client);
		free(client);
		return;
	}
	if (http->nr_clients == MAX_CLIENTS) {
		/* The library sees the end of the stream, and closes it. */
		shutdown(TAILQ_FIRST(&http->clients)->socket, SHUT_RDWR);
		unlist(http, TAILQ_FIRST(&http->clients));
	}
	*context = client = xcalloc(1, sizeof(*client));
	client->socket =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
	TAILQ_INSERT_TAIL(&http->clients, client, link);
	http->nr_clients++;
}

static void mark_active(struct http *http, struct MHD_Connection *connection)
{
	struct client *client =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
			->socket_context;

	if (client->socket < 0)
		return;
	TAILQ_REMOVE(&http->clients, client, link);
	TAILQ_INSERT_TAIL(&http->clients, client, link);
}

static enum MHD_Result send_response(struct MHD_Connection *connection, unsigned int status,
				     struct MHD_Response *response, const char *type)
{
	enum MHD_Result result;

	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result send_hint(struct MHD_Connection *connection, unsigned int status)
{
	static char hint[] = "gpmu-export: GET /metrics\n";

	return send_response(connection, status,
			     MHD_create_response_from_buffer(strlen(hint), hint,
							     MHD_RESPMEM_PERSISTENT),
			     "text/plain; charset=utf-8");
}

static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
				  const char *method, const char *version, const char *body,
				  size_t *body_size, void **context)
{
	struct MHD_Response *response;
	struct http *http = data;
	size_t size;
	char *page;

	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return send_hint(connection, MHD_HTTP_METHOD_NOT_ALLOWED);
	/* An answer before the request's end would cost the client its connection. */
	if (!*context || *body_size) {
		*context = http;
		*body_size = 0;
		return MHD_YES;
	}
	if (strcmp(path, "/metrics") != 0)
		return send_hint(connection, strcmp(path, "/") ? MHD_HTTP_NOT_FOUND : MHD_HTTP_OK);

	mark_active(http, connection);
	page = http->page(http->data, &size);
	response = MHD_create_response_from_buffer(size, page, MHD_RESPMEM_MUST_FREE);
	if (!response)
		free(page);
	return send_response(connection, MHD_HTTP_OK, response,
			     "text/plain; version=0.0.4; charset=utf-8");
}

static struct addrinfo *resolve(const char *where)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	char *copy = xstrdup(where), *colon = strrchr(copy, ':'), *host = copy, *port;
	struct addrinfo *found;
	uint64_t number;
	int error;

	if (parse_count(colon ? colon + 1 : copy, &number) || number > UINT16_MAX)
		die("--listen: '%s' does not end with a port from 0 to 65535; write it like 0.0.0.0:%s or [::1]:%s",
		    where, HTTP_DEFAULT_PORT, HTTP_DEFAULT_PORT);
	*(colon ? colon : copy) = '\0';
	host += strspn(host, " \t");
	if (colon && *host == '[' && colon[-1] == ']') {
		host++;
		colon[-1] = '\0';
	} else if (strchr(host, ':')) {
		die("--listen: '%s' needs brackets around its address, as in [::1]:%s", where,
		    HTTP_DEFAULT_PORT);
	}
	port = xasprintf("%u", (unsigned int)number);
	error = getaddrinfo(*host ? host : HTTP_DEFAULT_ADDRESS, port, &hints, &found);
	if (error)
		die("--listen: cannot find the address '%s': %s", host, gai_strerror(error));
	free(port);
	free(copy);
	return found;
}

/* At boot an interface may get its address only after the exporter has started. */
static int bind_even_early(int fd, const struct addrinfo *address, const char *where)
{
	if (!bind(fd, address->ai_addr, address->ai_addrlen))
		return 0;
	if (errno != EADDRNOTAVAIL ||
	    setsockopt(fd, IPPROTO_IP, IP_FREEBIND, &(int){ 1 }, sizeof(int)))
		return -1;
	message("no interface has the address of %s yet; scrapes will work once one has", where);
	return bind(fd, address->ai_addr, address->ai_addrlen);
}

static int open_socket(const char *where)
{
	struct addrinfo *address = resolve(where);
	const int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	const int on = 1;

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind_even_early(fd, address, where) || listen(fd, SOMAXCONN))
		die("cannot listen on %s: %m; choose another with --listen", where);
	freeaddrinfo(address);
	return fd;
}

static char *url_of(int fd)
{
	struct sockaddr_storage address = { 0 };
	char host[NI_MAXHOST], port[NI_MAXSERV];
	socklen_t size = sizeof(address);

	if (getsockname(fd, (struct sockaddr *)&address, &size) ||
	    getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
			NI_NUMERICHOST | NI_NUMERICSERV))
		die("cannot tell which address the server has: %m");
	return xasprintf(address.ss_family == AF_INET6 ? "http://[%s]:%s/metrics" :
							 "http://%s:%s/metrics",
			 host, port);
}

struct http *http_listen(const char *where, char *(*page)(void *data, size_t *size), void *data)
{
	struct http *http = xcalloc(1, sizeof(*http));
	const int fd = open_socket(where);

	*http = (struct http){ .url = url_of(fd), .page = page, .data = data };
	TAILQ_INIT(&http->clients);
	/* The library's own limit counts displaced clients too, and it stops accepting there. */
	/* clang-format off */
	http->daemon = MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, on_request, http,
					MHD_OPTION_LISTEN_SOCKET, fd,
					MHD_OPTION_NOTIFY_CONNECTION, on_connection, http,
					MHD_OPTION_CONNECTION_LIMIT, 4U * MAX_CLIENTS,
					MHD_OPTION_CONNECTION_TIMEOUT, (unsigned int)IDLE_SECONDS,
					MHD_OPTION_END);
	/* clang-format on */
	if (!http->daemon)
		die("cannot start the server on %s: %m", where);
	return http;
}

const char *http_url(const struct http *http)
{
	return http->url;
}

int http_fd(const struct http *http)
{
	return MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

uint64_t http_deadline(struct http *http)
{
	MHD_UNSIGNED_LONG_LONG ms;

	if (MHD_get_timeout(http->daemon, &ms) != MHD_YES)
		return NO_DEADLINE;
	return now_ns() + ms * NSEC_PER_MSEC;
}

void http_run(struct http *http)
{
	MHD_run(http->daemon);
}

void http_close(struct http *http)
{
	MHD_stop_daemon(http->daemon);
	free(http->url);
	free(http);
}
