"""A request written in the call, as each language's SDKs have it."""

import pytest

CALLS = {
    "openai.py": """
def summarise(text):
    return client.chat.completions.create(
        model="small", temperature=0.2, max_tokens=80, user=account,
        messages=[{"role": "system", "content": "Keep every figure."},
                  {"role": "user", "content": f"Summarise this: {text}"}])
""",
    "anthropic.py": """
async def summarise(text):
    options = dict(model=os.getenv("MODEL", "small"), temperature=0.2)
    options["max_tokens"] = 80
    messages = []
    messages.append({"role": "user", "content": [{"type": "text", "text": "Summarise this: " + text}]})
    return await client.messages.create(system="Keep every figure.", messages=messages, **options)
""",
    "gemini.py": """
def summarise(text):
    config = types.GenerateContentConfig(
        system_instruction="Keep every figure.", temperature=0.2, max_output_tokens=80)
    return client.models.generate_content(
        model="small", contents="Summarise this: %s" % text, config=config)
""",
    "langchain.py": """
llm = ChatOpenAI(model="small", temperature=0.2, max_tokens=80)
def summarise(article):
    prompt = ChatPromptTemplate.from_messages([
        SystemMessagePromptTemplate.from_template("Keep every figure."),
        MessagesPlaceholder("history", optional=True),
        ("human", "Summarise this: {text}")])
    return (prompt | llm | StrOutputParser()).invoke({"text": article})
""",
    "helper.py": """
def ask(system, question, limit=500):
    return client.responses.create(
        model="small", temperature=0.2, max_output_tokens=limit, instructions=system, input=question)
def summarise(text):
    log.info("Starting the summary of one text")
    return ask("Keep every figure.", f"Summarise this: {text}", limit=80)
""",
    "vercel.ts": """
export const summarise = withAuth(async ({ text }: Input) => {
  if (!text) throw new Error("There is no text to work on");
  return generateText({ model: openai("small"), temperature: 0.2, maxOutputTokens: 80,
    system: "Keep every figure.", prompt: `Summarise this: ${text}` });
});
""",
    "fetch.js": """
const MODEL = process.env.MODEL || "small";
exports.summarise = async function (text) {
  const messages = [{ role: "system", content: "Keep every figure." }];
  messages.push({ role: "user", content: "Summarise this: " + text });
  return fetch(url, { body: JSON.stringify({ model: MODEL, messages, temperature: 0.2, max_tokens: 80 }) });
};
""",
    "langchain.tsx": """
export async function summarise(text: string) {
  const llm = new ChatOpenAI({ model: "small", temperature: 0.2, maxTokens: 80 });
  const reply = await llm.invoke([
    new SystemMessage("Keep every figure."), new HumanMessage(`Summarise this: ${text}`)]);
  return <p>{reply.content}</p>;
}
""",
    "a.go": """package a
func (s *Service) summarise(ctx context.Context, text string) (string, error) {
	reply, err := s.client.CreateChatCompletion(ctx, openai.ChatCompletionRequest{
		Model: "small", Temperature: 0.2, MaxTokens: 80,
		Messages: []openai.ChatCompletionMessage{
			{Role: openai.ChatMessageRoleSystem, Content: "Keep every figure."},
			{Role: openai.ChatMessageRoleUser, Content: fmt.Sprintf("Summarise this: %s", text)},
		},
	})
	if err != nil { return "", fmt.Errorf("could not ask the model: %w", err) }
	return reply.Choices[0].Message.Content, nil
}
""",
    "official.go": """package a
func summarise(text string) {
	client.Chat.Completions.New(ctx, openai.ChatCompletionNewParams{
		Model: "small", Temperature: openai.Float(0.2), MaxTokens: openai.Int(80),
		Messages: []openai.ChatCompletionMessageParamUnion{
			openai.SystemMessage("Keep every figure."), openai.UserMessage("Summarise this: " + text)},
	})
}
""",
    "json.rs": """
async fn summarise(text: &str) -> Result<String> {
    let body = serde_json::json!({"model": "small", "temperature": 0.2, "max_tokens": 80, "messages": [
        {"role": "system", "content": "Keep every figure."},
        {"role": "user", "content": format!("Summarise this: {text}")}]});
    Ok(client.post(URL).json(&body).send().await?.text().await?)
}
""",
    "builder.rs": """
fn summarise(text: &str) {
    let request = CreateChatCompletionRequestArgs::default().model("small").temperature(0.2)
        .max_tokens(80u32).messages(vec![
            ChatCompletionRequestSystemMessageArgs::default().content("Keep every figure.").build()?.into(),
            Message { role: Role::User, content: format!("Summarise this: {}", text) },
        ]).build()?;
}
""",
    "a.rb": """
class Digest
  def summarise(text)
    client.chat(parameters: { model: "small", temperature: 0.2, max_tokens: 80,
      messages: [{ role: :system, content: rules }, { "role" => "user", "content" => "Summarise this: #{text}" }] })
  end

  def rules = "Keep every figure."
end
""",
    "Spring.java": """
class Spring { String summarise(String text) {
    return chat.prompt().options(ChatOptions.builder().model("small").temperature(0.2).maxTokens(80).build())
        .system("Keep every figure.").user("Summarise this: " + text).call().content();
} }
""",
    "Official.java": """
class Official { String summarise(String text) {
    var params = ChatCompletionCreateParams.builder().model("small").temperature(0.2).maxCompletionTokens(80L)
        .addSystemMessage("Keep every figure.").addUserMessage("Summarise this: %s".formatted(text)).build();
    return client.chat().completions().create(params).toString();
} }
""",
    "a.kt": """
suspend fun summarise(text: String): String {
    val request = ChatCompletionRequest(model = ModelId("small"), temperature = 0.2, maxTokens = 80,
        messages = listOf(ChatMessage(role = ChatRole.System, content = "Keep every figure."),
            ChatMessage(ChatRole.User, "Summarise this: $text")))
    return client.chatCompletion(request).text
}
""",
    "A.cs": """
class A { async Task<string> summarise(string text) {
    var client = new ChatClient("small", key);
    List<ChatMessage> messages = [new SystemChatMessage("Keep every figure.")];
    messages.Add(new UserChatMessage($"Summarise this: {text}"));
    var options = new ChatCompletionOptions { Temperature = 0.2f, MaxOutputTokenCount = 80 };
    return await client.CompleteChatAsync(messages, options);
} }
""",
    "a.php": """<?php
class A { function summarise(string $text) {
    $messages = [['role' => 'system', 'content' => 'Keep every figure.']];
    $messages[] = ['role' => 'user', 'content' => "Summarise this: $text"];
    return $this->client->chat()->create(
        ['model' => 'small', 'temperature' => 0.2, 'max_tokens' => 80, 'messages' => $messages]);
} }
""",
    "a.swift": """
func summarise(_ text: String) async throws -> String {
    let query = ChatQuery(messages: [.init(role: .system, content: "Keep every figure."),
        ["role": "user", "content": "Summarise this: \\(text)"]], model: "small", temperature: 0.2, maxTokens: 80)
    return try await client.chats(query: query).text
}
""",
}


@pytest.mark.parametrize("selector", ["#summarise", ""])
@pytest.mark.parametrize("name", CALLS)
def test_a_call_gives_its_messages_and_settings(prompts, name, selector):
    expected = [("system", "Keep every figure."), ("user", "Summarise this: DOC")]
    assert prompts.messages({name: CALLS[name]}, selector) == expected
    settings = prompts.load({name: CALLS[name]}, selector).model.settings()
    assert settings == {"name": "small", "temperature": 0.2, "max_tokens": 80}


@pytest.mark.parametrize("name", CALLS)
def test_a_role_selects_one_message(prompts, name):
    assert prompts.text({name: CALLS[name]}, selector="#summarise.user") == "Summarise this: DOC"


def test_annotations_are_a_request(prompts):
    source = """interface Writer {
        @SystemMessage("Keep every figure.") @UserMessage("Summarise this: {{text}}")
        String summarise(@V("text") String text); }"""
    assert prompts.messages({"Writer.java": source}, "#summarise") == [
        ("system", "Keep every figure."),
        ("user", "Summarise this: DOC"),
    ]


def test_a_constant_takes_the_settings_of_the_call_that_sends_it(prompts):
    source = """RULES = "Keep every figure."
def summarise(text):
    return create(max_tokens=80, system=RULES, messages=[{"role": "user", "content": text}])"""
    assert prompts.load({"a.py": source}, "#RULES").model.max_tokens == 80
