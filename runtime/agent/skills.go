package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/tools"
)

func skillText(instructions tools.Instructions) string {
	return fmt.Sprintf("\n\n[The instructions of the skill %s]\n%s", instructions.Skill, instructions.Text)
}

// noteSkill marks a result that holds a skill's instructions, so that it is not cleared, and brings in the skill's tools.
func (s *session) noteSkill(message Message) {
	if message.Skill != nil && !slices.Contains(s.skills, message.Skill.Skill) {
		s.skills = append(s.skills, message.Skill.Skill)
	}
	if message.Skill != nil && message.Role == llm.RoleTool && !slices.Contains(s.skillResults, message.Content) {
		s.skillResults = append(s.skillResults, message.Content)
	}
}

// withSkills adds to a summary the instructions of the skills that the conversation has used, unless the kept messages
// have them. The latest get the room; the others can be read through read_more.
func (t *turn) withSkills(ctx context.Context, summary string, kept []llm.Message, room int) (string, error) {
	skills, err := t.agent.sessions.Skills(ctx, t.outcome.Session)
	if err != nil {
		return "", err
	}
	for _, skill := range skills {
		if slices.ContainsFunc(kept, func(m llm.Message) bool { return strings.Contains(m.Content, skill.Text) }) {
			continue
		}
		if len(skill.Text) <= room {
			room -= len(skill.Text)
		} else {
			id, err := t.agent.sessions.AddLongResult(ctx, t.outcome.Session, skill.Text)
			if err != nil {
				return "", err
			}
			t.session.paged = true
			skill.Text = fmt.Sprintf(`To see them again, call read_more with {"id":%d,"offset":0}.`, id)
		}
		summary += skillText(skill)
	}
	return summary, nil
}
