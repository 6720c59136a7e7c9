// SPDX-License-Identifier: GPL-2.0
// The table and the ranking, against an evaluator that reads the rules anew for every path.
#include <algorithm>
#include <gtest/gtest.h>
#include <random>

#include "tests/unit/selection_world.hpp"

namespace {

using Random = std::mt19937;
using Key = std::vector<long>;

const std::string nets[] = {"tcp", "tcp1", "o2ib"};
constexpr int unset = 1000;

// A pattern as the plain list of what it names, so that the evaluator needs no matcher.
struct Names {
    std::vector<std::string> items;

    bool has(const std::string &item) const { return std::count(items.begin(), items.end(), item); }
    bool covers(const std::string &nid) const { return has(nid) || has(net_of(nid)); }
    static std::string net_of(const std::string &nid) { return nid.substr(nid.find('@') + 1); }

    std::string text() const
    {
        std::string all;
        for (const std::string &item : items)
            all += (all.empty() ? "" : ",") + item;
        return all;
    }
};

struct PlainRule {
    Names src, dst, origin;
    int first_portal = -1; // and the one after it
    int priority = -1;
};

struct Message {
    int portal;
    const TestInterface *source = nullptr, *target = nullptr;
    const TestInterface *avoid_source = nullptr, *avoid_target = nullptr;
    bool source_only = false, target_only = false;
    std::string origin;
    uint32_t numa_range = 0;
};

struct PlainPath {
    const TestInterface *source, *target;
};

class Evaluator {
public:
    Evaluator(const SelectionWorld &world, const std::vector<PlainRule> &rules,
              const Message &message)
        : world_(world), rules_(rules), message_(message)
    {
    }

    std::vector<PlainPath> paths() const
    {
        std::vector<PlainPath> all;
        for (const TestInterface &source : world_.local)
            for (const TestInterface &target : world_.peer)
                if (lnet_nid_net(&source.nid) == lnet_nid_net(&target.nid) &&
                    (!message_.source_only || &source == message_.source) &&
                    (!message_.target_only || &target == message_.target))
                    all.push_back({&source, &target});
        return all;
    }

    // The best of its net, and no other net's best is better.
    bool may_win(const PlainPath &path) const
    {
        for (const PlainPath &rival : paths())
            if (key(rival, false) > key(path, false) && best_of_its_net(rival))
                return false;
        return best_of_its_net(path);
    }

private:
    bool best_of_its_net(const PlainPath &path) const
    {
        for (const PlainPath &rival : paths())
            if (lnet_nid_net(&rival.source->nid) == lnet_nid_net(&path.source->nid) &&
                key(rival, true) > key(path, true))
                return false;
        return true;
    }

    bool applies(const PlainRule &rule, bool specific) const
    {
        return specific ? rule.first_portal >= 0 && (message_.portal == rule.first_portal ||
                                                     message_.portal == rule.first_portal + 1)
                        : rule.first_portal < 0;
    }

    long score(Names PlainRule::*side, const std::string &item, bool specific) const
    {
        for (const PlainRule &rule : rules_)
            if (rule.priority >= 0 && applies(rule, specific) && (rule.*side).has(item))
                return -rule.priority;
        return -unset;
    }

    bool paired(const std::string &source, const std::string &target, bool specific) const
    {
        for (const PlainRule &rule : rules_) {
            if (!applies(rule, specific) || !rule.dst.covers(target))
                continue;
            for (const TestInterface &any : world_.local)
                if (Names::net_of(text_of(any.nid)) == Names::net_of(target) &&
                    rule.src.covers(text_of(any.nid)))
                    return rule.src.covers(source);
        }
        return false;
    }

    bool favoured(const std::string &target) const
    {
        for (bool specific : {true, false})
            for (const PlainRule &rule : rules_)
                for (const TestInterface &any : world_.peer)
                    if (applies(rule, specific) && !message_.origin.empty() &&
                        rule.origin.covers(message_.origin) && rule.dst.covers(text_of(any.nid)))
                        return rule.dst.covers(target);
        return false;
    }

    Key key(const PlainPath &path, bool within_net) const
    {
        const std::string source = text_of(path.source->nid), target = text_of(path.target->nid);
        const std::string net = Names::net_of(source);
        const lnet_condition &ours = path.source->condition, &theirs = path.target->condition;
        const long distance = SelectionWorld::query().distance[path.source->numa_node];

        return {!ours.link_failed && !path.target->down,
                ours.health && theirs.health,
                path.target != message_.avoid_target,
                path.source != message_.avoid_source,
                std::min(ours.health, theirs.health),
                ours.health + theirs.health,
                score(&PlainRule::dst, net, true),
                score(&PlainRule::src, net, true),
                score(&PlainRule::src, source, true),
                score(&PlainRule::dst, target, true),
                paired(source, target, true),
                favoured(target),
                path.source == message_.source,
                path.target == message_.target,
                score(&PlainRule::dst, net, false),
                score(&PlainRule::src, net, false),
                within_net * score(&PlainRule::src, source, false),
                within_net * score(&PlainRule::dst, target, false),
                paired(source, target, false),
                within_net * -std::max<long>(distance, message_.numa_range),
                within_net * path.source->condition.credits};
    }

    const SelectionWorld &world_;
    const std::vector<PlainRule> &rules_;
    const Message &message_;
};

class Generator {
public:
    explicit Generator(unsigned seed) : random_(seed) {}

    int below(size_t bound) { return int(random_() % bound); }

    std::string nid(int node) { return nid(node, below(3), below(3)); }

    std::vector<TestInterface> interfaces(int node)
    {
        std::vector<TestInterface> all;

        while (all.empty())
            for (int i = 0; i < 9; i++)
                if (below(2))
                    all.push_back({nid_of(nid(node, i / 3, i % 3)), {}, false, below(4) - 1});
        std::shuffle(all.begin(), all.end(), random_);
        return all;
    }

    void shake(std::vector<TestInterface> &interfaces, bool local)
    {
        for (TestInterface &each : interfaces) {
            each.condition = {below(8) ? LNET_HEALTH_MAX : below(3) * 450, below(3) - 1,
                              local && !below(12)};
            each.down = !local && !below(12);
        }
    }

    PlainRule rule()
    {
        PlainRule rule = {.first_portal = below(4) ? -1 : below(3)};
        const int shape = below(7);

        if (shape < 2)
            rule.src = names(1), rule.priority = below(3);
        else if (shape < 4)
            rule.dst = names(2), rule.priority = below(3);
        else if (shape < 6)
            rule.src = names(1), rule.dst = names(2);
        else
            rule.origin = names(3), rule.dst = names(2);
        return rule;
    }

    Message message(const SelectionWorld &world, int portal)
    {
        Message message = {portal, some(world.local), some(world.peer), some(world.local),
                           some(world.peer)};

        message.source_only = message.source && !below(4);
        message.target_only = message.target && !below(4);
        // A strict source binds the other end too.
        message.source_only &= message.target_only;
        message.origin = below(3) ? "" : nid(3);
        message.numa_range = below(3) * 12;
        return message;
    }

private:
    static std::string nid(int node, int net, int rail)
    {
        return "10.0." + std::to_string(rail) + "." + std::to_string(node) + "@" + nets[net];
    }

    Names names(int node)
    {
        Names names;
        for (int count = 1 + below(3); count; count--)
            names.items.push_back(below(5) ? nid(node) : nets[below(3)]);
        return names;
    }

    const TestInterface *some(const std::vector<TestInterface> &interfaces)
    {
        return below(4) ? nullptr : &interfaces[below(interfaces.size())];
    }

    Random random_;
};

RuleText text_of_rule(const PlainRule &rule)
{
    const int first = rule.first_portal;

    return {rule.src.text(),
            rule.dst.text(),
            "",
            rule.origin.text(),
            first < 0 ? "" : std::to_string(first) + "-" + std::to_string(first + 1),
            rule.priority};
}

const lnet_condition *condition_of(const TestInterface *interface)
{
    return interface ? &interface->condition : nullptr;
}

const TestInterface *owner(const std::vector<TestInterface> &interfaces, const udsp_interface &end)
{
    for (const TestInterface &each : interfaces)
        if (&each.condition == end.condition)
            return &each;
    return nullptr;
}

void check(SelectionWorld &world, udsp_table *table, const std::vector<PlainRule> &rules,
           const Message &message)
{
    const Evaluator evaluator(world, rules, message);
    const lnet_nid origin = nid_of(message.origin.empty() ? "0@lo" : message.origin);
    udsp_query query = SelectionWorld::query();
    udsp_choice dry, real;
    udsp_candidate candidates[UDSP_PATHS_MAX];

    query.source = condition_of(message.source);
    query.destination = condition_of(message.target);
    query.avoid_source = condition_of(message.avoid_source);
    query.avoid_hop = condition_of(message.avoid_target);
    query.source_binding = message.source_only ? UDSP_STRICT : UDSP_PREFERRED;
    query.destination_binding = message.target_only ? UDSP_STRICT : UDSP_PREFERRED;
    query.origin = message.origin.empty() ? nullptr : &origin;
    query.numa_range = message.numa_range;
    query.dry_run = true;

    ASSERT_EQ(udsp_choose(table, &query, &dry), !evaluator.paths().empty());
    if (evaluator.paths().empty())
        return;
    ASSERT_TRUE(evaluator.may_win(
        {owner(world.local, dry.path->source), owner(world.peer, dry.path->hop)}));
    ASSERT_EQ(udsp_explain(table, &query, candidates), evaluator.paths().size());
    ASSERT_EQ(candidates[0].criterion == UDSP_BY_NOTHING, evaluator.paths().size() == 1);

    query.dry_run = false;
    ASSERT_TRUE(udsp_choose(table, &query, &real));
    ASSERT_EQ(real.path, dry.path);
    ASSERT_TRUE(lnet_nid_equal(&candidates[0].source.nid, real.path->source.nid) &&
                lnet_nid_equal(&candidates[0].hop.nid, real.path->hop.nid));
}

TEST(SelectionProperty, TheChoiceIsOneThatASlowEvaluatorAllows)
{
    for (unsigned seed = 0; seed < 400; seed++) {
        SCOPED_TRACE(seed);
        Generator generate(seed);
        SelectionWorld world;
        std::vector<PlainRule> rules(generate.below(9));

        world.local = generate.interfaces(1);
        world.peer = generate.interfaces(2);
        for (PlainRule &rule : rules)
            ASSERT_EQ(world.add(text_of_rule(rule = generate.rule())), "");

        // One table must serve every portal of its class.
        const int built_for = generate.below(6);
        udsp_table *table = world.build(built_for);

        for (int round = 0; round < 10; round++) {
            int portal = generate.below(6);
            if (table->rules->class_of[portal] != table->rules->class_of[built_for])
                portal = built_for;
            generate.shake(world.local, true);
            generate.shake(world.peer, false);
            ASSERT_NO_FATAL_FAILURE(check(world, table, rules, generate.message(world, portal)));
        }
    }
}

TEST(SelectionProperty, ARoutersShortcutChoosesAsTheWholeRankingDoes)
{
    int taken = 0;

    for (unsigned seed = 0; seed < 400; seed++) {
        SCOPED_TRACE(seed);
        Generator generate(seed);
        SelectionWorld world;
        udsp_query query = SelectionWorld::query();
        udsp_choice whole;

        world.local = generate.interfaces(1);
        world.peer = generate.interfaces(2);

        udsp_table *table = world.build();

        generate.shake(world.local, true);
        generate.shake(world.peer, false);
        query.forwarded = query.dry_run = true;
        query.destination = &world.peer[generate.below(world.peer.size())].condition;
        query.destination_binding = UDSP_PREFERRED;

        const udsp_path *quick = udsp_named_path(table, query.destination);

        if (!quick)
            continue;
        taken++;
        ASSERT_TRUE(udsp_choose(table, &query, &whole));
        ASSERT_EQ(quick, whole.path);
        ASSERT_TRUE(whole.flawless);
    }
    EXPECT_GT(taken, 10);
}

} // namespace
