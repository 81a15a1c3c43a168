// SPDX-License-Identifier: GPL-2.0
/* A client process: keep one request outstanding on each of its connections. */
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "client.h"
#include "clock.h"
#include "run.h"

#define EVENTS_AT_ONCE 64

static uint64_t send_request(int connection)
{
	uint64_t now = now_ns();

	if (write(connection, &now, sizeof(now)) != sizeof(now))
		run_fail("a client cannot send: %m");
	return now;
}

void client_main(unsigned int id, const int *connections, unsigned int count)
{
	struct client_counts *mine = &run->clients[id];
	uint64_t *sent = calloc(count, sizeof(*sent));
	int epoll = epoll_create1(0);

	if (!sent || epoll < 0)
		run_fail("a client cannot start: %m");
	for (unsigned int i = 0; i < count; i++) {
		struct epoll_event event = { .events = EPOLLIN, .data.u32 = i };

		if (epoll_ctl(epoll, EPOLL_CTL_ADD, connections[i], &event))
			run_fail("epoll_ctl: %m");
	}

	run->ready++;
	while (run->phase == PHASE_SETUP)
		usleep(2000);
	for (unsigned int i = 0; i < count; i++)
		sent[i] = send_request(connections[i]);

	while (count) {
		struct epoll_event events[EVENTS_AT_ONCE];
		int n = epoll_wait(epoll, events, EVENTS_AT_ONCE, -1);

		for (int e = 0; e < n; e++) {
			unsigned int i = events[e].data.u32;
			uint64_t reply;

			if (read(connections[i], &reply, sizeof(reply)) != sizeof(reply))
				run_fail("a backend closed its connection");
			mine->replies++;
			if (run->phase == PHASE_RUN) {
				mine->in_time++;
				mine->latency[latency_bucket(now_ns() - sent[i])]++;
				sent[i] = send_request(connections[i]);
			} else {
				epoll_ctl(epoll, EPOLL_CTL_DEL, connections[i], NULL);
				close(connections[i]);
				count--;
			}
		}
	}
	_exit(0);
}
