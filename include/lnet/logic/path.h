/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One whole way to a peer: what has been measured of it, and the verdict on it. docs/protocol.md
 * has the rules. Times are microseconds on a clock that does not start at 0, and 0 means never.
 */
#ifndef LNET_LOGIC_PATH_H
#define LNET_LOGIC_PATH_H

#include <lnet/logic/gate.h>

/* The most that one peer has at a time. */
#define LNET_PATHS_MAX 64
/* Those of an idle peer are then forgotten. */
#define LNET_PATHS_KEPT_US 120000000
/* More than a jumbo frame holds. */
#define LNET_PROBE_SIZE 9216

/* From best to worst. */
enum lnet_path_state {
	LNET_PATH_GOOD,
	LNET_PATH_DEGRADED, /* it works, but has lately failed */
	LNET_PATH_SUSPECT, /* it is overdue while its peer answers */
	LNET_PATH_DEAD,
};

enum lnet_path_cause {
	LNET_CAUSE_UNTRIED,
	LNET_CAUSE_DELIVERS,
	LNET_CAUSE_SILENT,
	LNET_CAUSE_STALLED,
	LNET_CAUSE_DIALLING,
	LNET_CAUSE_UNANSWERED,
	LNET_CAUSE_FAILED,
	LNET_CAUSE_UNSTEADY,
	LNET_CAUSE_RETURNING,
};

/* How a message's time on a path ended. */
enum lnet_passage_end {
	LNET_PASSAGE_UNKNOWN,
	LNET_PASSAGE_LOST,
	LNET_PASSAGE_HANDED_ON, /* the gateway has it, and no more will be heard */
	LNET_PASSAGE_ARRIVED_UNTIMED, /* nobody knows which copy was answered */
	LNET_PASSAGE_ARRIVED_ASKING, /* a GET, whose REPLY may have come by another path */
	LNET_PASSAGE_ARRIVED,
};

struct lnet_passage {
	uint64_t began;
	uint32_t size;
	uint32_t weight; /* the greater of that and its REPLY's */
	uint32_t ahead; /* bytes that were in flight before it */
	uint32_t all_ahead; /* the same, on all of its peer's paths */
	uint32_t ns_per_kib; /* its path's, when that was chosen; 0 if it was unknown */
	uint32_t queue_us; /* the most that it was then expected to wait; 3 s if unknown */
	bool overtakes; /* it is small, and some of those are not */
};

struct lnet_estimate {
	uint32_t value;
	uint32_t samples; /* counted until it is settled, and again from being known after a shock */
};

struct lnet_gauge {
	uint64_t in_flight; /* bytes, with something for each header */
	uint64_t asked_for; /* the bytes of REPLYs besides, which may return by other paths */
	uint32_t awaited, awaited_large;
	struct lnet_estimate delay_us; /* a small message's round trip */
	struct lnet_estimate ns_per_kib;
	bool rate_is_sustained; /* that has been measured over more than a burst */
	uint32_t best_ns_per_kib; /* lately, as if it had its cables to itself; or 0 */
	uint32_t peak_ns_per_kib; /* the least that it has ever been; or 0 */
	uint32_t least_us; /* that anything has ever taken to be answered; or 0 */
	uint64_t at_peak_at; /* when it last had half its peak rate */
	uint32_t pause_us; /* the longest between two arrivals, since it was last idle */
	uint32_t lost_ppm; /* of messages */
	uint64_t sent_at, moved_at, heard_at;
	uint64_t newest_began, newest_at; /* the last sent of those that arrived in their turn */
	uint64_t full_at; /* when it last delivered something large */
	uint64_t unproven_at; /* when it last carried what nobody will confirm */
	uint64_t clear_at; /* when its gateway will have passed that on, by its own word */
	uint64_t routers_calm_at; /* when the longest queue that they reported is forgotten */
	uint64_t carried[2]; /* bytes, in this period and the one before */
};

/* From when a message left: until it is worth asking after, and until "not seen" means lost. */
struct lnet_patience {
	uint64_t overdue_us, lost_us;
};

/* All of one peer's paths together. They may share a queue, in which any message could be waiting. */
struct lnet_load {
	uint64_t in_flight; /* the sum of the weights */
	uint64_t calm_at; /* when the longest wait that a message has had is forgotten */
	uint64_t newest_began, newest_took_us; /* the last sent of those that have been confirmed */
	struct lnet_estimate ns_per_kib;
	uint32_t ordinary; /* messages in flight that are not small */
	int32_t copy_credit; /* in messages */
};

/* The driver's word on a neighbour that owes a sign of life. */
struct lnet_hop_silence {
	uint64_t since, reported_at;
	uint64_t given_up_at; /* when a sender showed that it has given up what is stuck there */
	uint64_t proven_at; /* when a path that begins here was condemned for it */
	uint64_t calm_at; /* as in the loads of such paths' peers; written without a lock */
	uint8_t cause; /* SILENT, STALLED or DIALLING */
};

struct lnet_path_status {
	struct lnet_nid source, hop, destination;
	const struct lnet_path_status *first_hop; /* shared with others; NULL unless it is routed */
	struct lnet_gauge gauge;
	struct lnet_hop_silence silence;

	uint8_t state, cause;
	uint8_t failures; /* since it was last heard */
	uint8_t misses; /* probes in a row without an answer */
	uint8_t stalls, backoffs, deaths; /* lately */
	bool probing, reprobing, probe_is_full, probe_is_padded;
	bool unplugged; /* its source's link explains the doubt about it */
	bool hinted; /* something that it may have carried was sent again */
	uint64_t since;
	uint64_t doubted_at, witnessed_at; /* it fell overdue; its peer then answered elsewhere */
	uint64_t acquitted_at; /* a doubt was last lifted */
	uint64_t condemned_at, aborted_at; /* a doubt was last borne out; its driver was told so */
	uint64_t probed_at, unanswered_since; /* the last probe; the first that is still owed */
	uint64_t reprobed_at; /* the last that was sent while another was awaited */
	uint64_t stalled_at, held_until;
	uint64_t first_died_at, died_at; /* of those that count in @deaths */
};

struct lnet_judge_facts {
	uint64_t answered_at; /* when the peer was last heard while the judge listened */
	uint64_t queue_us, longest_wait_us; /* of its load */
	bool wanted; /* something has lately been sent to it */
	bool in_use; /* by a consumer */
	bool carries; /* it is the gateway of a peer that is in use, and has answered once */
	bool confirms; /* it delivers once what is sent twice, and takes full-size probes */
	bool fails_over;
};

/* Sets of paths, by their places in the list that was judged. */
struct lnet_judgement {
	uint64_t changed; /* in state, or newly in doubt */
	uint64_t condemned;
	uint64_t probe, urgent;
	uint64_t full; /* these probes are to be as large as the peer takes */
	uint64_t next_at;
	bool listens; /* it is to be called when the peer is next heard, by any way */
};

enum lnet_probe_end {
	LNET_PROBE_ANSWERED,
	LNET_PROBE_TIMED_OUT,
	LNET_PROBE_FAILED,
};

enum lnet_path_blame {
	LNET_BLAME_NOBODY,
	LNET_BLAME_SOURCE,
	LNET_BLAME_HOP,
	LNET_BLAME_DESTINATION,
};

/* A path may pass all that is smaller and still swallow full packets. */
#define LNET_LARGE_PAYLOAD 1024
/* A message of this size tells more of the rate than of the delay. */
#define LNET_BULKY_PAYLOAD 4096
/* With fewer bytes ahead of it, a message has met no queue of this node's making. */
#define LNET_SHORT_QUEUE 16384
#define LNET_LEAST_PATIENCE_US 40000
#define LNET_ESTIMATE_SAMPLES 3
#define LNET_ESTIMATE_SETTLED (LNET_ESTIMATE_SAMPLES + 6)
#define LNET_HEADER_WEIGHT 256

static inline uint64_t lnet_ns_for(uint64_t bytes, uint64_t ns_per_kib)
{
	return bytes / LNET_HEADER_WEIGHT * ns_per_kib / (1024 / LNET_HEADER_WEIGHT);
}

static inline bool lnet_estimate_is_known(const struct lnet_estimate *estimate)
{
	return estimate->samples >= LNET_ESTIMATE_SAMPLES;
}

/* It is small, and found next to nothing on its way to its peer. */
static inline bool lnet_passage_is_light(const struct lnet_passage *passage)
{
	return passage->weight <= LNET_SMALL_PAYLOAD && passage->all_ahead < LNET_SHORT_QUEUE;
}

/* A path is as bad as its first hop. Needs no lock. */
static inline uint8_t lnet_worst_state(const struct lnet_path_status *path)
{
	const volatile struct lnet_path_status *own = path, *shared = path ? path->first_hop : path;
	const uint8_t state = own ? own->state : (uint8_t)LNET_PATH_GOOD;
	const uint8_t first = shared ? shared->state : state;

	return state > first ? state : first;
}

static inline uint8_t lnet_recent_deaths(const struct lnet_path_status *path, uint64_t now)
{
	return now < path->died_at + 30000000 ? path->deaths : 0;
}

/* A driver repeats its report by then, even when its timer is late. */
static inline uint64_t lnet_report_lapses_at(const struct lnet_hop_silence *silence)
{
	return silence->reported_at + (silence->cause == LNET_CAUSE_DIALLING ? 700000 : 150000);
}

static inline bool lnet_cause_is_about_hop(uint8_t cause)
{
	return cause == LNET_CAUSE_SILENT || cause == LNET_CAUSE_STALLED ||
	       cause == LNET_CAUSE_DIALLING;
}

LNET_C_BEGIN

/* @reply_size is that of a GET's REPLY. */
void lnet_passage_begin(struct lnet_passage *passage, struct lnet_gauge *gauge,
			struct lnet_load *load, uint32_t size, uint32_t reply_size, uint64_t now);
void lnet_gauge_end(struct lnet_gauge *gauge, const struct lnet_passage *passage,
		    enum lnet_passage_end end, uint64_t now);
void lnet_load_end(struct lnet_load *load, const struct lnet_passage *passage,
		   enum lnet_passage_end end, uint64_t now);
/* A probe that is not @full says nothing for the large messages that are awaited. */
void lnet_gauge_probed(struct lnet_gauge *gauge, const struct lnet_load *load, uint64_t began,
		       bool full, uint64_t now);
/* These bytes, with nothing ahead of them, have taken so long. */
void lnet_gauge_carried_alone(struct lnet_gauge *gauge, uint32_t bytes, uint64_t began,
			      uint64_t now);
/* How long it may go without an arrival, where messages may queue for @queue_us. */
uint64_t lnet_gauge_patience(const struct lnet_gauge *gauge, uint64_t queue_us);
/* How long a queue that this node cannot see may hold it up. */
uint64_t lnet_gauge_hidden_queue(const struct lnet_gauge *gauge);
/* Something has taken this long to arrive. */
void lnet_load_waited(struct lnet_load *load, uint64_t took_us, uint64_t now);
/* What is remembered of that. */
uint64_t lnet_load_longest_wait(const struct lnet_load *load, uint64_t now);
/* The same two for the report of a router that the path may pass. */
void lnet_gauge_may_queue(struct lnet_gauge *gauge, uint64_t backlog_us, uint64_t now);
uint64_t lnet_gauge_backlog(const struct lnet_gauge *gauge, uint64_t now);
/* That router is its own gateway, and the queue is for its own destination. */
void lnet_gauge_held_up(struct lnet_gauge *gauge, uint64_t backlog_us, uint64_t now);
/* How long it would take to deliver all that is in flight and @size more; 0 if that is unknown. */
uint64_t lnet_load_forecast(const struct lnet_load *load, uint32_t size);
/* How long a message may now spend in queues; at most 3 s, so that verdicts still come. */
uint64_t lnet_load_queue(const struct lnet_load *load, uint64_t now);
/* The same for one that is on its way, which a later one may have passed. */
uint64_t lnet_passage_queue(const struct lnet_gauge *gauge, const struct lnet_passage *passage,
			    const struct lnet_load *load, uint64_t now);
/* Whether its path has since turned out to be far slower than it was taken for. */
bool lnet_passage_is_misjudged(const struct lnet_passage *passage, const struct lnet_gauge *gauge);
/* Whether a message may be repeated on suspicion alone; and counting that. */
bool lnet_load_affords_copy(const struct lnet_load *load, const struct lnet_passage *passage);
void lnet_load_spend_copy(struct lnet_load *load);
/* Bytes in the last four to eight seconds. */
uint64_t lnet_gauge_carried(const struct lnet_gauge *gauge, uint64_t now);

/* Evidence. Each returns whether the judge is to be called now. */
bool lnet_path_passed(struct lnet_path_status *path, struct lnet_load *load,
		      const struct lnet_passage *passage, enum lnet_passage_end end, uint64_t now);
bool lnet_path_failed(struct lnet_path_status *path, uint64_t began);
/* @full: it is as large as the peer takes. */
void lnet_path_probing(struct lnet_path_status *path, bool full, uint64_t now);
void lnet_path_probed(struct lnet_path_status *path, struct lnet_load *load,
		      enum lnet_probe_end end, uint64_t now);
/* The same for a full one that follows while the first is awaited. Only an answer counts. */
void lnet_path_reprobing(struct lnet_path_status *path, uint64_t now);
void lnet_path_reprobed(struct lnet_path_status *path, const struct lnet_load *load,
			enum lnet_probe_end end, uint64_t now);
/* This one returns whether the driver is to abort its connections. */
bool lnet_path_reported(struct lnet_path_status *path, enum lnet_path_cause cause, uint64_t since,
			uint64_t now);
struct lnet_patience lnet_passage_patience(const struct lnet_gauge *gauge,
					   const struct lnet_passage *passage, uint64_t queue_us,
					   bool has_fallen);

/* Brings the states of all of one peer's paths up to date. */
struct lnet_judgement lnet_judge(struct lnet_path_status *const *paths, uint32_t count,
				 const struct lnet_judge_facts *facts, uint64_t now);
/* The end of @dead that all its paths speak against. */
enum lnet_path_blame lnet_judge_blame(struct lnet_path_status *const *paths, uint32_t count,
				      const struct lnet_path_status *dead);
uint64_t lnet_probe_timeout(const struct lnet_path_status *path, uint64_t queue_us);
const char *lnet_path_state_text(uint8_t state);
const char *lnet_path_cause_text(uint8_t cause);

LNET_C_END

#endif
