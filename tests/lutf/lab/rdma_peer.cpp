// SPDX-License-Identifier: GPL-2.0
// rdma-peer FIFO ADDRESS: an RDMA endpoint that knows nothing of LNet. It reads commands from the
// FIFO and answers each with a line; rdma_peer.py drives it. Bytes are in hex, or "-" for none.
#include <arpa/inet.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <rdma/rdma_cma.h>
#include <string>
#include <sys/stat.h>
#include <unistd.h>
#include <vector>

namespace {

constexpr uint16_t service = 987;
constexpr size_t buffer_size = 4096, receives = 40, scratch_size = 65536;

void must(bool done, const char *what)
{
    if (!done) {
        std::perror(what);
        std::exit(1);
    }
}

std::string hex(const void *data, size_t size)
{
    std::string text = size ? "" : "-";
    for (size_t i = 0; i < size; i++) {
        const uint8_t byte = static_cast<const uint8_t *>(data)[i];
        text += "0123456789abcdef"[byte >> 4];
        text += "0123456789abcdef"[byte & 15];
    }
    return text;
}

sockaddr_in address_of(const std::string &text, uint16_t port)
{
    return {AF_INET, htons(port), {inet_addr(text.c_str())}, {}};
}

struct Script {
    FILE *file;

    [[nodiscard]] std::string word() const
    {
        std::string text;
        for (int c = 0; (c = std::getc(file)) > ' ';)
            text += static_cast<char>(c);
        return text;
    }

    [[nodiscard]] uint64_t number() const { return std::stoull(word()); }

    [[nodiscard]] std::vector<uint8_t> bytes() const
    {
        const std::string text = word();
        std::vector<uint8_t> data;
        for (size_t i = 0; i + 1 < text.size(); i += 2)
            data.push_back(std::stoi(text.substr(i, 2), nullptr, 16));
        return data;
    }
};

struct Event {
    rdma_cm_event_type type;
    rdma_cm_id *id;
    std::string data;
};

Event next_event(rdma_event_channel *channel)
{
    rdma_cm_event *event = nullptr;
    must(!rdma_get_cm_event(channel, &event), "rdma_get_cm_event");
    Event copy{event->event, event->id,
               hex(event->param.conn.private_data, event->param.conn.private_data_len)};
    rdma_ack_cm_event(event);
    return copy;
}

ibv_wc next_completion(ibv_cq *cq)
{
    ibv_wc wc{};
    while (!ibv_poll_cq(cq, 1, &wc))
        usleep(2000);
    return wc;
}

// Its memory is a scratch area, which the other end may write to, and then the receive buffers.
class Connection {
public:
    explicit Connection(rdma_cm_id *id) : id(id), memory(scratch_size + receives * buffer_size)
    {
        ibv_qp_init_attr attr{.cap = {4, receives, 1, 1, 0}, .qp_type = IBV_QPT_RC};
        attr.sq_sig_all = 1;
        must(!rdma_create_qp(id, nullptr, &attr), "rdma_create_qp");
        region = ibv_reg_mr(id->pd, memory.data(), memory.size(),
                            IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
        must(region, "ibv_reg_mr");
        for (size_t offset = scratch_size; offset < memory.size(); offset += buffer_size)
            post_receive(offset);
    }

    [[nodiscard]] std::string window() const
    {
        return std::to_string(region->rkey) + " " + std::to_string(base());
    }

    [[nodiscard]] std::string scratch(size_t length) const { return hex(memory.data(), length); }

    std::string post(ibv_send_wr wr, const std::vector<uint8_t> &data)
    {
        std::copy(data.begin(), data.end(), memory.begin() + scratch_size / 2);
        ibv_sge sge{base() + scratch_size / 2, static_cast<uint32_t>(data.size()), region->lkey};
        ibv_send_wr *bad = nullptr;
        wr.sg_list = &sge;
        wr.num_sge = 1;
        return ibv_post_send(id->qp, &wr, &bad) || next_completion(id->send_cq).status ? "failed"
                                                                                       : "done";
    }

    std::string receive()
    {
        const ibv_wc wc = next_completion(id->recv_cq);
        if (wc.status)
            return "-";
        std::string message = hex(&memory[wc.wr_id], wc.byte_len);
        post_receive(wc.wr_id);
        return message;
    }

    void await_close() const
    {
        while (next_event(id->channel).type != RDMA_CM_EVENT_DISCONNECTED) {
        }
    }

    rdma_cm_id *const id;

private:
    [[nodiscard]] uint64_t base() const { return reinterpret_cast<uintptr_t>(memory.data()); }

    void post_receive(size_t offset)
    {
        ibv_sge sge{base() + offset, buffer_size, region->lkey};
        ibv_recv_wr wr{offset, nullptr, &sge, 1}, *bad = nullptr;
        ibv_post_recv(id->qp, &wr, &bad);
    }

    std::vector<uint8_t> memory;
    ibv_mr *region;
};

rdma_conn_param parameters(const std::vector<uint8_t> &data)
{
    return {.private_data = data.data(),
            .private_data_len = static_cast<uint8_t>(data.size()),
            .retry_count = 6,
            .rnr_retry_count = 6};
}

class Peer {
public:
    Peer(Script script, std::string address) : script(script), address(std::move(address))
    {
        listener = bound(service);
        must(!rdma_listen(listener, 8), "rdma_listen");
    }

    std::string run(const std::string &command)
    {
        if (command == "dial")
            return dial();
        if (command == "listen")
            return listen();
        return on_connection(command, connections.at(script.number()));
    }

private:
    [[nodiscard]] rdma_cm_id *bound(uint16_t port) const
    {
        rdma_event_channel *channel = rdma_create_event_channel();
        sockaddr_in from = address_of(address, port);
        rdma_cm_id *id = nullptr;
        must(channel && !rdma_create_id(channel, &id, nullptr, RDMA_PS_TCP), "rdma_create_id");
        must(!rdma_bind_addr(id, reinterpret_cast<sockaddr *>(&from)), "rdma_bind_addr");
        return id;
    }

    [[nodiscard]] std::string newest() const
    {
        return std::to_string(connections.size() - 1) + " " + connections.back().window();
    }

    std::string dial()
    {
        sockaddr_in to = address_of(script.word(), service);
        const std::vector<uint8_t> hello = script.bytes();
        rdma_conn_param param = parameters(hello);
        rdma_cm_id *id = bound(0);
        must(!rdma_resolve_addr(id, nullptr, reinterpret_cast<sockaddr *>(&to), 60000) &&
                 next_event(id->channel).type == RDMA_CM_EVENT_ADDR_RESOLVED &&
                 !rdma_resolve_route(id, 60000) &&
                 next_event(id->channel).type == RDMA_CM_EVENT_ROUTE_RESOLVED,
             "resolving");
        connections.emplace_back(id);
        must(!rdma_connect(id, &param), "rdma_connect");
        const Event answer = next_event(id->channel);
        return newest() + " " + answer.data;
    }

    std::string listen()
    {
        const Event request = next_event(listener->channel);
        must(!rdma_migrate_id(request.id, rdma_create_event_channel()), "rdma_migrate_id");
        connections.emplace_back(request.id);
        return newest() + " " + request.data;
    }

    std::string on_connection(const std::string &command, Connection &connection)
    {
        if (command == "receive")
            return connection.receive();
        if (command == "scratch")
            return connection.scratch(script.number());
        if (command == "send")
            return connection.post({.opcode = IBV_WR_SEND}, script.bytes());
        if (command == "write") {
            ibv_send_wr wr{.opcode = IBV_WR_RDMA_WRITE};
            wr.wr.rdma.rkey = script.number();
            wr.wr.rdma.remote_addr = script.number();
            return connection.post(wr, script.bytes());
        }
        if (command == "accept" || command == "reject") {
            const std::vector<uint8_t> data = script.bytes();
            rdma_conn_param param = parameters(data);
            must(!(command == "accept" ? rdma_accept(connection.id, &param)
                                       : rdma_reject(connection.id, data.data(), data.size())),
                 command.c_str());
            return "done";
        }
        must(command == "await-close", command.c_str());
        connection.await_close();
        return "done";
    }

    Script script;
    std::string address;
    rdma_cm_id *listener;
    std::deque<Connection> connections;
};

} // namespace

int main(int argc, char **argv)
try {
    must(argc == 3 && !mkfifo(argv[1], 0600), "mkfifo");
    // Open for writing too, so that it sees no end between commands.
    const Script script{std::fopen(argv[1], "r+")};
    must(script.file, argv[1]);
    Peer peer(script, argv[2]);
    for (std::string answer = "ready";; answer = peer.run(script.word())) {
        std::puts(answer.c_str());
        std::fflush(stdout);
    }
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
